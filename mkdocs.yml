site_name: ridgewalk
site_description: "Least squares and ridge regression: solved exactly, descended visibly."
use_directory_urls: false
theme:
  name: material
  font: false
  features: [content.code.copy]
validation:
  omitted_files: warn
  anchors: warn
markdown_extensions: [tables, pymdownx.highlight, pymdownx.superfences]
nav:
  - Getting started: index.md
  - Choosing: choosing.md
  - The objective: objective.md
  - Learning and teaching:
      - descent.md
      - figures.md
      - explorer.md
      - course.md
      - check.md
  - Real data:
      - tables.md
      - formulas.md
      - terms.md
      - inference.md
      - scale.md
      - scikit-learn.md
  - Worked analyses:
      - side-by-side.md
      - panel.md
      - forecast.md
  - Reference:
      - commands.md
      - api.md
      - files.md
      - accuracy.md
      - benchmarks.md
      - limits.md
      - architecture.md
