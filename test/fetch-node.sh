#!/usr/bin/env bash
# Gets Node 24 for the tests on Debian, and prints the folder to put first on the PATH. It needs patchelf.
set -euo pipefail

home="${XDG_CACHE_HOME:-$HOME/.cache}/nestjs-snowflake-id/node"
usr="$home/root/usr"

if [[ ! -x $home/bin/node ]]; then
  "$(dirname "$0")/unpack-from-sid.sh" "$home" nodejs >&2
  # Node needs a newer C library than the machine's. Tests start `process.execPath`, so a wrapper
  # script would not do: the program itself must name the unpacked loader.
  loader=$(echo "$usr"/lib/*-linux-gnu/ld-linux*)
  patchelf --set-interpreter "$loader" --force-rpath --set-rpath "$(dirname "$loader")" \
    --output "$home/bin/node" "$usr/bin/node"
fi

# Debian's build loads a few of its built-in modules from this fixed place.
if [[ ${CI-} == true ]]; then
  mkdir -p /usr/share/nodejs
  for module in "$usr"/share/nodejs/*; do
    [[ -e /usr/share/nodejs/${module##*/} ]] || ln -sf "$module" /usr/share/nodejs/
  done
fi

version=$("$home/bin/node" --version)
if [[ $version != v24.* ]]; then
  echo "Debian's unstable suite now has Node $version. Update this script and the README." >&2
  exit 1
fi
echo "$home/bin"
