#!/usr/bin/env bash
# shellcheck source=tests/install/support.sh
source "$(dirname "$0")/support.sh"

need git
# A repository of the files as they are now, whether or not the source is a clean checkout.
mkdir origin
cp -r "$SOURCE_DIR"/{CMakeLists.txt,CONTRIBUTING.md,LICENSE,README.md,cmake,docs,include,packaging,scenarios,src,tests} origin
export GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1
unset GIT_DIR GIT_INDEX_FILE GIT_WORK_TREE
git -C origin init --quiet --initial-branch=main
git -C origin add --all
git -C origin -c user.name=test -c user.email=test@localhost commit --quiet --message=snapshot

# This build costs minutes, so it doubles as the proof that clang compiles each file by itself.
if command -v clang++ >/dev/null; then export CXX=clang++; fi
check_consumer -DREPOSITORY="file://$work/origin" -DFAULTRUN_WERROR="$WERROR"
built=build/_deps/faultrun-build
"$built/faultrun" build/_deps/faultrun-src/scenarios --filter '*-naive'

cmake --install build --prefix "$work/prefix"
same 'what the project installs' prefix/bin/export "$(find prefix -type f)"
grep -x 'CMAKE_BUILD_TYPE:STRING=' build/CMakeCache.txt
if grep -E '^(CPACK_|BUILD_TESTING|Catch2_DIR|spdlog_DIR)' build/CMakeCache.txt; then
    fail "these were put in the project's cache"
fi
test ! -e build/CPackConfig.cmake
test ! -e "$built/tests"
