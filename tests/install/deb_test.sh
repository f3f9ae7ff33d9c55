#!/usr/bin/env bash
# shellcheck source=tests/install/support.sh
source "$(dirname "$0")/support.sh"

need dpkg-deb dpkg-shlibdeps file lintian
need_system_libraries
package DEB
dpkg-deb --extract faultrun_*.deb root
check_tree "$work/root/usr" --filter '*-naive'
check_consumer -DCMAKE_PREFIX_PATH="$work/root/usr"
test ! -e root/usr/lib/faultrun

depends=$(dpkg-deb --field faultrun_*.deb Depends)
architecture=$(dpkg-deb --field faultrun_*.deb Architecture)
for library in $(objdump -p root/usr/bin/* | awk '$1 == "NEEDED" { print $2 }'); do
    dpkg-query --search "*/$library" | sed -n "s/:$architecture: .*//p" >owners
    grep -qFwf owners <<<"$depends" || fail "Depends has nothing for $library: $depends"
done

lintian --allow-root --no-override --fail-on error,warning faultrun_*.deb

cat >test_packaged.py <<'END'
def test_packaged(faultrun):
    assert faultrun.run("cat *.py", "EIO path=*.py").outcome == "clean-failure"
END
PATH=$work/root/usr/bin:$PATH PYTHONPATH=root/usr/lib/python3/dist-packages \
    /usr/bin/python3 -m pytest -q test_packaged.py
grep -qx "version = \"$(dpkg-deb --field faultrun_*.deb Version)\"" \
    root/usr/share/faultrun/python/pyproject.toml
