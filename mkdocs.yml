site_name: Featwright
site_dir: build/site
strict: true
# So that the site also opens from a disk.
use_directory_urls: false

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: readthedocs
  # It would be fetched from another site.
  highlightjs: false
  navigation_depth: 2
extra_css: [site.css]

markdown_extensions:
  - pymdownx.highlight:
      noclasses: true
  - pymdownx.superfences
  - toc:
      permalink: true

hooks: [scripts/site_pages.py]

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_options: { returns_multiple_items: false, returns_named_value: false }
            heading_level: 3
            line_length: 100
            separate_signature: true
            show_bases: false
            show_labels: false
            show_root_toc_entry: false
            show_source: false

nav:
  - Home: index.md
  - Start: [install.md, tutorial.md]
  - Bring your data: [files.md, columns.md, text.md, time.md, other-rows.md, database.md]
  - Search: [models.md, readable.md, ontology.md, cluster.md, fetch.md, smart.md]
  - Use the result: [report.md, deployment.md, after-the-search.md]
  - Reference: [reference.md, cli.md, formulas.md, changelog.md]
  - Explanation: [search.md, knowledge.md, papers.md, benchmarks.md, contributing.md]
