// Calls dynamics_server for the joints on its command line, and prints the answers.

#include <chrono>
#include <iomanip>
#include <iostream>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include <dynamics_node_interfaces/srv/check_feasibility.hpp>
#include <dynamics_node_interfaces/srv/forward_dynamics.hpp>
#include <dynamics_node_interfaces/srv/inverse_dynamics.hpp>
#include <rclcpp/rclcpp.hpp>

using dynamics_node_interfaces::srv::CheckFeasibility;
using dynamics_node_interfaces::srv::ForwardDynamics;
using dynamics_node_interfaces::srv::InverseDynamics;

template <typename Service>
typename Service::Response call(
  const rclcpp::Node::SharedPtr & node, const std::string & name,
  const typename Service::Request & request)
{
  const std::chrono::seconds patience(20);
  auto client = node->create_client<Service>("dynamics_server/" + name);
  if (!client->wait_for_service(patience)) {
    throw std::runtime_error(name + " is not there");
  }
  auto future = client->async_send_request(std::make_shared<typename Service::Request>(request));
  if (rclcpp::spin_until_future_complete(node, future, patience) != rclcpp::FutureReturnCode::SUCCESS) {
    throw std::runtime_error(name + " does not answer");
  }
  const auto response = *future.get();
  if (!response.success) {
    throw std::runtime_error(response.message);
  }
  return response;
}

void print(const std::string & name, const std::vector<double> & values)
{
  std::cout << "result " << name << std::setprecision(12);
  for (const double value : values) {
    std::cout << ' ' << value;
  }
  std::cout << std::endl;
}

int main(int argc, char ** argv)
{
  rclcpp::init(argc, argv);
  const auto node = rclcpp::Node::make_shared("client");
  const std::vector<std::string> joints(argv + 1, argv + argc);
  const std::vector<double> zeros(joints.size(), 0.0), ones(joints.size(), 1.0);

  InverseDynamics::Request inverse;
  inverse.state.name = joints;
  inverse.acceleration = ones;
  inverse.use_current_state = true;
  print("gravity", call<InverseDynamics>(node, "inverse_dynamics", inverse).gravity);

  // Forward dynamics must undo inverse dynamics.
  inverse.use_current_state = false;
  inverse.state.position = inverse.state.velocity = ones;
  ForwardDynamics::Request forward;
  forward.state = inverse.state;
  forward.state.effort = call<InverseDynamics>(node, "inverse_dynamics", inverse).effort;
  print("acceleration", call<ForwardDynamics>(node, "forward_dynamics", forward).acceleration);

  std::vector<double> verdicts;
  for (const double duration : {3.0, 0.1}) {
    CheckFeasibility::Request check;
    check.trajectory.joint_names = joints;
    check.trajectory.points.resize(2);
    check.trajectory.points[0].positions = zeros;
    check.trajectory.points[1].positions = std::vector<double>(joints.size(), 0.4);
    check.trajectory.points[1].time_from_start = rclcpp::Duration::from_seconds(duration);
    verdicts.push_back(call<CheckFeasibility>(node, "check_feasibility", check).feasible);
  }
  print("feasible", verdicts);
  rclcpp::shutdown();
}
