name: napari-vib
