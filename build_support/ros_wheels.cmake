# Adapts a CMake project to the ROS wheels. Pass it as CMAKE_PROJECT_INCLUDE.

# The wheels' Python generator targets name an include directory that they do not ship.
function(drop_missing_include_directories)
  get_directory_property(targets IMPORTED_TARGETS)
  list(FILTER targets INCLUDE REGEX "__rosidl_generator_py$")
  foreach(target IN LISTS targets)
    set_target_properties(${target} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "")
  endforeach()
endfunction()

cmake_language(DEFER CALL drop_missing_include_directories)
