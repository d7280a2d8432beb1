#!/bin/sh
# Usage: build.sh SCRATCH [FLAG...]. Prints the size of the code, if the program still runs correctly.
set -eu
scratch=$1
shift
gcc -Os "$@" -c program.c -o "$scratch/program.o"
gcc "$scratch/program.o" -o "$scratch/program"
if [ "$("$scratch/program")" != 337425178 ]; then
    echo "the program gave a wrong checksum" >&2
    exit 1
fi
size "$scratch/program.o" | awk 'NR == 2 { print $1 }'
