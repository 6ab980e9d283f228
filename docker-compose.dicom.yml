# Enables and publishes the C-STORE receiver, which docker-compose.yml does not. See docs/pacs.md.
services:
  api:
    environment:
      RETINOME_DICOM_PORT: ${RETINOME_DICOM_PORT:-11112}
      RETINOME_DICOM_CALLERS: ${RETINOME_DICOM_CALLERS:?set it in .env}
    ports: ["${PUBLISH_DICOM_AT:-127.0.0.1:${RETINOME_DICOM_PORT:-11112}}:${RETINOME_DICOM_PORT:-11112}"]
