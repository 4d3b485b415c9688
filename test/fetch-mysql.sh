#!/usr/bin/env bash
# Gets MySQL for the tests on Debian, whose stable suites have only MariaDB. It unpacks the packages of
# the unstable suite, with every library that they need, and installs nothing on the machine.
set -euo pipefail

home="${XDG_CACHE_HOME:-$HOME/.cache}/nestjs-snowflake-id/mysql"

for mysqld in $(PATH="$PATH:/usr/sbin:$home/bin" type -ap mysqld); do
  version=$("$mysqld" --version) || continue
  if [[ $version != *MariaDB* ]]; then
    echo "$version"
    exit
  fi
done

rm -rf "$home"
apt="$home/apt"
mkdir -p "$apt"/{lists/partial,cache/archives/partial,empty} "$home/bin"
touch "$apt/status"

mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
: "${mirror:?This needs Debian, after apt-get update. Elsewhere, put your own mysqld on the PATH.}"
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror sid main" >"$apt/list"
apart=(
  -qq -o APT::Sandbox::User="$(id -un)"
  -o Dir::Etc::SourceList="$apt/list" -o Dir::Etc::SourceParts="$apt/empty"
  -o Dir::State::Lists="$apt/lists" -o Dir::State::status="$apt/status" -o Dir::Cache="$apt/cache"
  -o Debug::NoLocking=true
)
apt-get "${apart[@]}" update
apt-get "${apart[@]}" install -y --download-only --no-install-recommends mysql-{server,client}-core
for package in "$apt"/cache/archives/*.deb; do dpkg -x "$package" "$home/root"; done
rm -r "$apt"

# The programs need a newer C library than the machine's, so each runs through the unpacked loader.
usr="$home/root/usr"
loader=$(echo "$usr"/lib/*-linux-gnu/ld-linux*)
libraries="$(dirname "$loader"):$usr/lib/mysql/private"
wrap() {
  local program=$1 last=${2-}
  printf '#!/usr/bin/env bash\nexec %q --library-path %q %q "$@" %s\n' \
    "$loader" "$libraries" "$usr/$program" "$last" >"$home/bin/${program#*/}"
  chmod +x "$home/bin/${program#*/}"
}
wrap bin/mysql
wrap bin/mysqldump
wrap sbin/mysqld "$(printf '%q ' --basedir="$usr" --plugin-dir="$usr/lib/mysql/plugin")"
"$home/bin/mysqld" --version
