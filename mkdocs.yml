site_name: napari-vib
theme: readthedocs
validation:
  anchors: warn
nav:
  - index.md
  - tutorial.md
  - coming-from.md
  - The steps:
      - study.md
      - prepare.md
      - editor.md
      - auto-segment.md
      - standard-brain.md
      - statistics.md
      - runs.md
  - Companions:
      - tracing.md
      - learning.md
      - glomeruli.md
  - Reference:
      - command-line.md
      - python.md
      - formats.md
      - limits.md
      - methods.md
      - figures.md
  - Developing:
      - architecture.md
      - extending.md
      - contributing.md
