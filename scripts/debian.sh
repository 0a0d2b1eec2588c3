# Functions for the scripts that install from Debian.

# Where Debian 12 lacks something, it comes from this release.
suite=trixie

fail() {
    echo "${0##*/}: $*" >&2
    exit 1
}

as_root() {
    if [ "$(id -u)" -eq 0 ]; then "$@"; else sudo "$@"; fi
}

is_installed() {
    [ "$(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null)" = installed ]
}

install_missing() {
    missing=
    for package; do
        is_installed "$package" || missing="$missing $package"
    done
    [ -n "$missing" ] || return 0
    as_root apt-get update -qq
    # shellcheck disable=SC2086 # a list of words
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
}

# The first archive of Debian proper, as opposed to its security updates, that this machine uses.
debian_archive() {
    # shellcheck disable=SC2016 # apt expands the field
    apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | head -n 1
}

# apt with sources, lists and a cache of its own, so that the system's stay as they are.
private_apt() {
    apt-get -qq -o Dir::Etc::SourceList="$work/sources.list" \
        -o Dir::Etc::SourceParts="$work/none" -o Dir::State::Lists="$work/lists" \
        -o Dir::Cache="$work/cache" -o APT::Sandbox::User="$(id -un)" "$@"
}

# Points private_apt at the later release, for packages of the type $1: deb or deb-src. The current
# directory must be $work.
use_later_debian() {
    [ -n "$(debian_archive)" ] || as_root apt-get update -qq
    archive=$(debian_archive)
    [ -n "$archive" ] || fail "apt's sources name no Debian archive"
    mkdir -p none lists/partial cache/archives/partial
    keys=/usr/share/keyrings/debian-archive-keyring.gpg
    echo "$1 [signed-by=$keys] $archive $suite main" >sources.list
    private_apt update --error-on=any
}
