report = declare_dependency(dependencies: config)
