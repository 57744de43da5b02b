load_from:
  - python_module:
      module_name: cityflow_assets.definitions
      location_name: cityflow
