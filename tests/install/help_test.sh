#!/usr/bin/env bash
# shellcheck disable=SC2034 # _faultrun reads COMP_WORDS and COMP_CWORD.
# shellcheck source=tests/install/support.sh
source "$(dirname "$0")/support.sh"

need groff
install_into "$work/prefix"
PATH=$work/prefix/bin:$PATH
# shellcheck source=/dev/null
source prefix/share/bash-completion/completions/faultrun

# section PAGE HEADING: as a reader sees it.
section() {
    groff -man -Tascii -P-cbou -rLL=1000n -rIN=7n "prefix/share/man/man1/$1.1" |
        sed -n "/^$2\$/,/^[A-Z]/p"
}
# The words that begin the entries of a section.
entries() {
    section "$@" | sed -nE 's/^ {7}((-., )?[^ ]+).*/\1/p' | tr -s ', ' '\n' | sort
}
# offered WORD...: for the last of the words that follow "faultrun".
offered() {
    COMP_WORDS=(faultrun "$@")
    COMP_CWORD=$#
    _faultrun
    printf '%s\n' "${COMPREPLY[@]}" | sort
}

for page in prefix/share/man/man1/*; do
    same "groff's warnings" '' "$(groff -man -ww -z "$page" 2>&1)"
done

# CLI11 2.1 writes "-j,--jobs N" in the third column, and later versions set the two further apart.
options=$(faultrun --help | sed -nE 's/^ +((-., *)?--[a-z-]+).*/\1/p' | tr -s ', ' '\n' | sort -u)
commands=$(faultrun --help | sed -nE 's/^ *faultrun ([a-z]+)( .*)?$/\1/p' | sort -u)
grep -qx -e --out <<<"$options"
grep -qx replay <<<"$commands"
same "the man page's options" "$options" "$(entries faultrun OPTIONS)"
same "the man page's commands" "$commands" "$(entries faultrun COMMANDS)"
same "faultrun-component's commands" \
    "$(faultrun-component --help | sed -nE '/^Subcommands/I,$s/^  ([a-z]+) .*/\1/p' | sort)" \
    "$(entries faultrun-component COMMANDS)"

mkdir here
cd here
same 'completed options' "$(grep -e ^-- <<<"$options")" "$(offered -)"
same 'completed commands' "$commands" "$(offered '')"

mkdir folder
touch 'full disk.yaml' full.txt
same scenarios $'folder\nfull disk.yaml' "$(offered validate f)"
same reports folder "$(offered replay '')"
same --out folder "$(offered --out = f)"
same --jobs '' "$(offered --jobs '')"
same 'the program' faultrun-component "$(offered --inject EIO -- faultrun-c | uniq)"
same "the program's arguments" full.txt "$(offered explore -- cat full.)"

# Each fault and outcome that is offered is one that faultrun knows.
for fault in $(offered --inject ''); do
    case $fault in
        delay) extra=', for: 1s' ;;
        mount-lost | stale-handle) extra=', path: x' ;;
        peer-slow) extra=', latency: 1s' ;;
        service-down) extra=', service: db' ;;
        *) extra= ;;
    esac
    echo "{run: x, services: {db: {run: x}}, faults: [{inject: $fault$extra}]}" >"folder/$fault.yaml"
done
echo "{run: x, expect: {check: x, invariant: x, outcome: [$(offered --allow '' | paste -sd,)]}}" >outcomes.yaml
faultrun validate folder outcomes.yaml
