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

# elapsed: the time since the script started, as m:ss.
elapsed() {
    printf '%d:%02d' $((SECONDS / 60)) $((SECONDS % 60))
}

# announce STEP MESSAGE: a script with steps of its own sets `steps` before it sources this file.
announce() {
    echo "[$(elapsed)] Set-up $1/${steps:-2}: $2" >&2
}

# show_progress: read pip's output, and show the time and what pip is doing. A terminal gets one
# line that is rewritten; a log gets a line every 15 seconds.
show_progress() {
    local line doing=Starting due=$((SECONDS + 15))
    local activity='^ *((Collecting|Installing|Building|Preparing) [^:(]*)'
    # A status above 128 is a second without output.
    while read -r -t 1 line || (($? > 128)); do
        [[ ! $line =~ $activity ]] || doing=${BASH_REMATCH[1]}
        if [[ -t 2 && ${TERM:-dumb} != dumb ]]; then
            printf '\e[K[%s]   %.60s\r' "$(elapsed)" "$doing" >&2
        elif ((SECONDS >= due)); then
            echo "[$(elapsed)]   $doing" >&2
            due=$((SECONDS + 15))
        fi
    done
    [[ ! -t 2 || ${TERM:-dumb} == dumb ]] || printf '\e[K' >&2
}

# install_once STEP NAME FINGERPRINT MESSAGE PIP_ARGUMENT...: run pip unless this was done already.
install_once() {
    local stamp=$venv/$2.stamp log=$venv/$2.log wanted=$3
    [[ -f $stamp && $(<"$stamp") == "$wanted" ]] && return
    announce "$1" "$4"
    shift 4
    rm -f "$stamp"
    if ! python -m pip install --constraint "$requirements/constraints.txt" "$@" 2>&1 |
        tee "$log" | show_progress; then
        tail -n 60 "$log" >&2
        fail "the installation failed; its full log is $log"
    fi
    echo "$wanted" >"$stamp"
    echo "[$(elapsed)]   Done; the full log is $log" >&2
}

if [[ ! -x $venv/bin/python || ! -x $venv/bin/pip ]]; then
    python=${PYTHON:-python3}
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 10))' ||
        fail "Python 3.10 or newer is needed; name one with PYTHON=..."
    announce 1 "Creating $venv"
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
sources=$(fingerprint "$root"/{build_support,interfaces,package.xml,pyproject.toml,setup.py} \
    "$root/dynamics_node/dependencies.py")
install_once 2 package "$sources $target ${DYNAMICS_NODE_BUILD_INTERFACES:-}" "$activity" \
    --editable "$target"
