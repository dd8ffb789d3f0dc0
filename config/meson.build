config = declare_dependency(dependencies: algorithms)
