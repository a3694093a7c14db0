# shellcheck shell=bash
# Sourced by the scripts beside it: creates or refreshes the virtual environment, and enters it.
# Progress goes to standard error, so that the caller's output stays its own.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=${DYNAMICS_NODE_VENV:-$root/.venv}
[[ $venv == /* ]] || venv=$PWD/$venv
requirements=$root/build_support/requirements

# The ROS wheels must not mix with a sourced ROS installation or another environment's wheels.
unset AMENT_PREFIX_PATH COLCON_PREFIX_PATH PYTHONPATH RMW_IMPLEMENTATION
unset _ROS_WHEELS_BOOTSTRAP_COMPLETE
[[ -z ${ROS_DISTRO:-} ]] || unset LD_LIBRARY_PATH ROS_DISTRO

fail() {
    echo "error: $*" >&2
    exit 1
}

# fingerprint PATH...: a checksum of the names and contents of the files, and of where they are.
fingerprint() {
    find "$@" -type f -not -name '*.pyc' -exec cksum {} + | LC_ALL=C sort | cksum
}

# install_once NAME FINGERPRINT MESSAGE PIP_ARGUMENT...: run pip unless this was installed already.
install_once() {
    local stamp=$venv/$1.stamp log=$venv/$1.log wanted=$2 message=$3
    shift 3
    [[ -f $stamp && $(<"$stamp") == "$wanted" ]] && return
    echo "$message" >&2
    rm -f "$stamp"
    if ! python -m pip install --constraint "$requirements/constraints.txt" "$@" >"$log" 2>&1; then
        tail -n 60 "$log" >&2
        fail "the installation failed; its full log is $log"
    fi
    echo "$wanted" >"$stamp"
}

if [[ ! -x $venv/bin/python || ! -x $venv/bin/pip ]]; then
    python=${PYTHON:-python3}
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 10))' ||
        fail "Python 3.10 or newer is needed; name one with PYTHON=..."
    echo "Creating $venv" >&2
    "$python" -m venv "$venv" >&2 ||
        fail "could not create $venv (Debian, Ubuntu: apt install python3-venv)"
    rm -f "$venv"/*.stamp
fi
export VIRTUAL_ENV=$venv PATH=$venv/bin:$PATH

if obstacle=$(python "$root/build_support/wheel_interfaces.py" 2>&1); then
    target="${root}[standalone]"
    activity="Installing dynamics_node with ROS 2 and generating its interfaces (a few minutes)"
else
    echo "note: the ROS nodes are not available, because $obstacle" >&2
    target=$root
    activity="Installing dynamics_node"
fi
sources=$(fingerprint "$root"/{build_support,interfaces,package.xml,pyproject.toml,setup.py})
install_once package "$sources $target ${DYNAMICS_NODE_BUILD_INTERFACES:-}" "$activity" \
    --editable "$target"
