"""Each table of a study's report as a CSV file."""

from collections.abc import Iterator

from retinome.studies.outputs.csv_records import Record, encode_records, make_record
from retinome.studies.regression_schemas import RegressionStudy
from retinome.studies.schemas import Study


def render_tables(study: Study | RegressionStudy) -> dict[str, bytes]:
    """Return each non-empty table of `study`, by its path in the output directory."""
    tables = _list_common_tables(study)
    if isinstance(study, Study):
        tables |= _list_class_tables(study)
    else:
        tables["statistics"] = [
            make_record({"feature": entry.feature}, entry) for entry in study.statistics
        ]
    return {f"tables/{name}.csv": encode_records(rows) for name, rows in tables.items() if rows}


def _list_common_tables(study: Study | RegressionStudy) -> dict[str, list[Record]]:
    importance, selection = study.importance, study.selection
    selected_names = (*selection.share_of_runs, *selection.share_of_folds, *selection.features)
    return {
        "cohort": [
            make_record(group, {f"sex.{sex}": count for sex, count in group.sexes.items()})
            for group in study.demographics.groups
        ],
        "demographic_tests": list(map(make_record, study.demographics.tests)),
        "performance": list(_iterate_performances(study)),
        "covariates": list(_iterate_covariate_models(study)),
        "comparisons": [
            make_record(
                comparison,
                {"class_count": len(comparison.classes)} if hasattr(comparison, "classes") else {},
                {"algorithm": algorithm},
                performance,
            )
            for comparison in study.comparisons
            for algorithm, performance in (
                ("selected in each fold", comparison.chosen),
                *comparison.algorithms.items(),
            )
        ],
        "confounders": list(map(make_record, study.confounders)),
        "importance": list(map(make_record, importance.ranking)),
        "family_importance": [
            {"family": family, "share": share} for family, share in importance.family_shares.items()
        ],
        "ranking_agreement": [
            make_record(entry, {"top_features": "; ".join(entry.top_features)})
            for entry in importance.agreement
        ],
        "accuracy_by_top_features": [
            {"feature_count": count, "accuracy": accuracy}
            for count, accuracy in importance.accuracy_by_top_features.items()
        ],
        "selection": [
            {
                "feature": name,
                "share_of_folds": selection.share_of_folds.get(name, 0),
                "share_of_runs": selection.share_of_runs.get(name, 0)
                if selection.share_of_runs
                else None,
                "in_final_model": name in selection.features,
            }
            for name in dict.fromkeys(selected_names)
        ],
    }


def _list_class_tables(study: Study) -> dict[str, list[Record]]:
    point = study.operating_point
    point_fields = point.model_dump(exclude={"external"}) if point else {}
    return {
        "confusion": [
            {"class": name}
            | {f"predicted.{other}": n for other, n in zip(study.classes, counts, strict=True)}
            for name, counts in zip(study.classes, study.performance.confusion, strict=True)
        ],
        "operating_point": [make_record(point_fields, {"prevalence": study.prevalence})]
        if point
        else [],
        "class_pairs": list(map(make_record, study.class_pairs)),
        "confounder_levels": [
            make_record(
                {"confounder": confounder.name, "value": level.value},
                {f"rows.{name}": count for name, count in level.rows.items()},
                level.classifier,
            )
            for confounder in study.confounders
            for level in confounder.levels
        ],
        "statistics": [
            make_record(
                entry,
                {
                    f"{field}.{name}": value
                    for name, summary in entry.classes.items()
                    for field, value in summary
                },
                entry.overall,
            )
            for entry in study.statistics
        ],
        "odds_ratios": list(_iterate_odds_ratios(study)),
    }


def _iterate_performances(study: Study | RegressionStudy) -> Iterator[Record]:
    yield make_record({"estimate": "nested cross-validation"}, study.performance)
    if isinstance(study, Study) and study.test:
        yield make_record({"estimate": "test set"}, study.test)
    if study.external:
        yield make_record({"estimate": "external cohort"}, study.external)
    if isinstance(study, Study) and (point := study.operating_point):
        yield make_record({"estimate": "nested, at the operating point"}, point.performance)
        if point.external:
            yield make_record({"estimate": "external, at the operating point"}, point.external)


def _iterate_covariate_models(study: Study | RegressionStudy) -> Iterator[Record]:
    if covariates := study.covariates:
        yield make_record({"model": "covariates alone"}, covariates.alone)
        yield make_record({"model": "covariates and retina"}, covariates.with_retina)
        gains = [
            {name: gain.value, f"{name}_interval": gain.interval}
            for name, gain in covariates.gains.items()
        ]
        yield make_record({"model": "gain"}, *gains)


def _iterate_odds_ratios(study: Study) -> Iterator[Record]:
    """Yield the comparison of each feature between each pair of classes."""
    for entry in study.statistics:
        for pair in entry.pairs:
            yield make_record(entry, {"reference": pair.reference, "case": pair.case}, pair)
        if not entry.pairs:
            reference, case = study.classes
            classes = {"reference": reference, "case": case}
            yield make_record(entry, classes, entry.against_control[case])
