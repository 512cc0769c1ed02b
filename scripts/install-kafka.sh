#!/usr/bin/env bash
# Installs an Apache Kafka broker into the user's cache, once, for the tests, the soak and the benchmark.
# It needs Java 17 or later, and Maven.
set -euo pipefail

pom=$(cd "$(dirname "$0")/.." && pwd)/tests/support/kafka/pom.xml
folder=${XDG_CACHE_HOME:-$HOME/.cache}/bunkerflow/kafka

# The list is copied last, so an interrupted or outdated install is done again.
cmp -s "$pom" "$folder/installed.xml" && exit
if ! command -v mvn >/dev/null; then
    echo "Installing Kafka needs Java and Maven (apt install default-jre-headless maven)." >&2
    exit 1
fi
echo "Installing Apache Kafka into $folder (once) ..." >&2
rm -rf "$folder"
mkdir -p "$folder"
cp "$pom" "$folder/pom.xml"
mvn --batch-mode --quiet --strict-checksums --file "$folder/pom.xml" \
    org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies -DoutputDirectory="$folder/libs" >&2
mv "$folder/pom.xml" "$folder/installed.xml"
