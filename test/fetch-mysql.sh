#!/usr/bin/env bash
# Gets MySQL for the tests on Debian, whose stable suites have only MariaDB.
set -euo pipefail

home="${XDG_CACHE_HOME:-$HOME/.cache}/nestjs-snowflake-id/mysql"

for mysqld in $(PATH="$PATH:/usr/sbin:$home/bin" type -ap mysqld); do
  version=$("$mysqld" --version) || continue
  if [[ $version != *MariaDB* ]]; then
    echo "$version"
    exit
  fi
done

"$(dirname "$0")/unpack-from-sid.sh" "$home" mysql-{server,client}-core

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
