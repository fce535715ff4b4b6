"""From a Reading to text, pictures, PDF and DICOM."""
