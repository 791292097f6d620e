"""The accuracy pass on a Dask cluster, which shares no files with this machine."""
