"""Export results as images, tables, reports, DICOM and FHIR."""
