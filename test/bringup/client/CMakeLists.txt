cmake_minimum_required(VERSION 3.16)
project(client)

find_package(rclcpp REQUIRED)
find_package(dynamics_node_interfaces REQUIRED)

add_executable(client client.cpp)
target_compile_features(client PRIVATE cxx_std_17)
target_link_libraries(client rclcpp::rclcpp dynamics_node_interfaces::dynamics_node_interfaces__rosidl_typesupport_cpp)
