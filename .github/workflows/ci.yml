name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  standalone:
    name: Without ROS, Python ${{ matrix.python }}
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        python: ["3.10", "3.11", "3.13"]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: .ci/run

  colcon:
    name: colcon test on Jazzy
    runs-on: ubuntu-24.04
    container: ros:jazzy-ros-base
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    env:
      DYNAMICS_NODE_REQUIRE_ROS: "1"
      ROS_AUTOMATIC_DISCOVERY_RANGE: LOCALHOST
    steps:
      - uses: actions/checkout@v4
        with:
          path: src/dynamics_node
      - name: Install the dependencies
        run: |
          apt-get update
          apt-get install -y python3-pip python3-hypothesis
          rosdep update --rosdistro jazzy
          rosdep install -y --rosdistro jazzy --ignore-src --from-paths src src/dynamics_node/interfaces
      # These have no apt package. NumPy stays at the release that ROS was compiled against.
      - name: Install the optional libraries and the test oracles
        run: >-
          pip install --break-system-packages
          --constraint src/dynamics_node/build_support/requirements/constraints.txt
          "numpy<2" mujoco rosbags toppra
      - name: Build
        run: |
          source /opt/ros/jazzy/setup.bash
          colcon build --base-paths . src/dynamics_node/interfaces
      - name: Test
        run: |
          source install/setup.bash
          colcon test --base-paths . src/dynamics_node/interfaces \
            --event-handlers console_direct+ --return-code-on-test-failure
