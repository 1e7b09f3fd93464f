#!/bin/sh
# The same manifests from the tools themselves. Run it in a copy of this directory.
set -eu
cd app
for file in db.env cache.ini keystore.bin ./*.enc.*; do
  sops decrypt --in-place "$file"
done
# For its files, ksops is a generator that prints what sops decrypts.
mkdir ../bin
cat >../bin/ksops <<'END'
#!/bin/sh
cat >/dev/null
for file in ksops/*; do
  echo ---
  sops decrypt "$file"
done
END
chmod +x ../bin/ksops
PATH=$PWD/../bin:$PATH kustomize build --enable-alpha-plugins --enable-exec .
