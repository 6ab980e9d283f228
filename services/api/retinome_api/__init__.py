"""The HTTP and DICOM interfaces of Retinome."""
