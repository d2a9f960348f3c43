name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  # A machine without ROS, as in the README.
  wheels:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        wheels: [jazzy, kilted]
    env:
      WHEELS: ${{ matrix.wheels }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: make demo
      - run: make test

  # The official images, with nothing but what package.xml declares. The launch tests run here.
  colcon:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    container: ros:${{ matrix.distro }}-ros-base
    continue-on-error: ${{ matrix.distro == 'rolling' }}
    strategy:
      fail-fast: false
      matrix:
        distro: [humble, jazzy, kilted, rolling]
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          path: src/apir_shield_ros
      - name: Install the dependencies
        run: |
          apt-get update
          apt-get upgrade --yes
          rosdep update --rosdistro "$ROS_DISTRO"
          rosdep install --from-paths src --ignore-src --rosdistro "$ROS_DISTRO" --default-yes
      - name: Build and test
        run: |
          # shellcheck source=/dev/null
          source "/opt/ros/$ROS_DISTRO/setup.bash"
          colcon build
          colcon test --event-handlers console_direct+ --return-code-on-test-failure
          colcon test-result --verbose
