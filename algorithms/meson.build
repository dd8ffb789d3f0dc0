algorithms = declare_dependency(dependencies: compress)
