# Sourced by the other scripts. `use_environment FOLDER REQUIREMENTS` makes a virtual environment, or brings it
# up to date, and puts it first on PATH. Set PYTHON to choose the interpreter.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

find_python() {
    local name
    for name in ${PYTHON:+"$PYTHON"} python3 python3.14 python3.13 python3.12 python3.11 python; do
        if "$name" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "$name"
            return
        fi
    done
    echo "BunkerFlow needs Python 3.11 or later. Install it, or name it in PYTHON." >&2
    return 1
}

use_environment() {
    local folder=$root/$1 requirements=$root/$2 python
    if ! cmp -s "$requirements" "$folder/installed.txt"; then
        python=$(find_python)
        echo "Installing $2 into $1 (once) ..." >&2
        "$python" -m venv "$folder"
        "$folder/bin/python" -m pip install --quiet --disable-pip-version-check --no-deps -r "$requirements" >&2
        cp "$requirements" "$folder/installed.txt"
    fi
    export PATH="$folder/bin:$PATH"
}
