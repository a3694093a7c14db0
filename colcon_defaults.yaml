# colcon does not look for packages inside a package. When run from this directory, it reads this.
build:
  base-paths: [., interfaces]
list:
  base-paths: [., interfaces]
test:
  base-paths: [., interfaces]
