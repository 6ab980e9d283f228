"""PostgreSQL's disk fills up while a job runs."""

from testkit.deployment import Deployment
from testkit.scripted_jobs import ScriptedJob, make_noise_image
from testkit.servers import Postgres, make_tmpfs_command_prefix

TABLESPACE = "small"


def test_full_database_rejects_uploads_loses_no_job_and_recovers(tmp_path, redis):
    # Mounting needs root in the user namespace, but PostgreSQL does not run as root.
    drop_root = ["unshare", "--map-user=1000", "--map-group=1000"]
    with Postgres(tmp_path, [*make_tmpfs_command_prefix(TABLESPACE, 16), *drop_root]) as postgres:
        database_url = postgres.create_database_in_tablespace(TABLESPACE)
        settings = {"database_url": database_url, "broker_url": redis.url, "lease_s": 4}
        with Deployment(tmp_path, fake_pipeline=True, **settings) as cluster:
            cluster.run_command("migrate").check_returncode()
            cluster.start_worker("--concurrency", "1", "--lane", "images")
            cluster.start_server()
            running_job = ScriptedJob(cluster, "wait").wait_until_started()
            with postgres.fill_tablespace(TABLESPACE):
                running_job.release_job()
                cluster.wait_for_log_event("job_requeued", job_id=running_job.id)
                responses = [cluster.post_analysis(make_noise_image()) for _ in range(60)]
            assert {response.status_code for response in responses} == {202, 507}
            accepted_ids = [response.json()["id"] for response in responses if response.is_success]
            job_ids = [running_job.id, *accepted_ids]
            for job_id in job_ids:
                assert cluster.wait_until_finished(job_id)["status"] == "succeeded"
            assert sorted(cluster.list_storage_prefixes()) == sorted(job_ids)
