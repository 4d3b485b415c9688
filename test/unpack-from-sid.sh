#!/usr/bin/env bash
# `unpack-from-sid.sh <folder> <package>...` unpacks packages of Debian's unstable suite into
# <folder>/root, with every library that they need. It installs nothing on the machine.
set -euo pipefail

home=$1
apt="$home/apt"
rm -rf "$home"
mkdir -p "$apt"/{lists/partial,cache/archives/partial,empty} "$home/bin"
touch "$apt/status"

mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
: "${mirror:?This needs Debian, after apt-get update. Elsewhere, put your own build on the PATH.}"
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror sid main" >"$apt/list"
apart=(
  -qq -o APT::Sandbox::User="$(id -un)"
  -o Dir::Etc::SourceList="$apt/list" -o Dir::Etc::SourceParts="$apt/empty"
  -o Dir::State::Lists="$apt/lists" -o Dir::State::status="$apt/status" -o Dir::Cache="$apt/cache"
  -o Debug::NoLocking=true
)
apt-get "${apart[@]}" update
apt-get "${apart[@]}" install -y --download-only --no-install-recommends "${@:2}"
for package in "$apt"/cache/archives/*.deb; do dpkg -x "$package" "$home/root"; done
rm -r "$apt"
