# A tag such as v0.1.0 publishes the images, and drafts a release with an archive for each system.
name: Release
on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  archive:
    strategy:
      fail-fast: false
      matrix:
        include:
          # An older system, since a binary needs the glibc that it was built with.
          - {runner: ubuntu-22.04, target: x86_64-unknown-linux-gnu}
          - {runner: ubuntu-22.04-arm, target: aarch64-unknown-linux-gnu}
          # The sandbox is compiled out of these two.
          - {runner: macos-latest, target: aarch64-apple-darwin}
          - {runner: windows-latest, target: x86_64-pc-windows-msvc, suffix: .exe}
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
      BINARY: target/${{ matrix.target }}/release/tracegate${{ matrix.suffix }}
      AWS_LC_SYS_PREBUILT_NASM: "1"
      RUSTUP_TOOLCHAIN: "1.95"
    steps:
      # Prompts, templates and shims are compiled in as they are.
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
        with: {persist-credentials: false}
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target "$TARGET" --no-self-update
      - run: cargo build --release --locked --bin tracegate --target "$TARGET"
      - name: Check that the tag is the version
        run: test "$("$BINARY" --version | tr -d '\r')" = "tracegate ${GITHUB_REF_NAME#v}"
      - run: deploy/release/archive "$BINARY" "$TARGET" dist
      - if: runner.os != 'Windows'
        run: deploy/release/try archive dist/*.tar.gz
      - uses: actions/upload-artifact@v4
        with: {name: "${{ matrix.target }}", path: dist, if-no-files-found: error}

  image:
    needs: archive
    strategy:
      matrix:
        include:
          - {runner: ubuntu-24.04, architecture: amd64}
          - {runner: ubuntu-24.04-arm, architecture: arm64}
    runs-on: ${{ matrix.runner }}
    permissions: {contents: read, packages: write}
    env:
      ARCHITECTURE: ${{ matrix.architecture }}
    steps:
      - uses: actions/checkout@v4
        with: {persist-credentials: false}
      - run: docker build --target server --tag server . && docker build --target worker --tag worker .
      - name: Check that the sandbox works under Docker's defaults
        run: >
          docker run --rm --read-only --cap-drop ALL --security-opt no-new-privileges --workdir /tmp/work
          --tmpfs /tmp/work:mode=1777 worker sandbox --
          sh -ec 'python3 -m pip -V; pnpm -v; yarn -v; cargo -V; go version; mvn -v'
      - uses: docker/login-action@v3
        with: {registry: ghcr.io, username: "${{ github.actor }}", password: "${{ github.token }}"}
      - run: |
          for stage in server worker; do
            image=ghcr.io/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}-$stage-$ARCHITECTURE
            docker tag "$stage" "$image"
            docker push "$image"
          done

  publish:
    needs: image
    runs-on: ubuntu-24.04
    permissions: {contents: write, packages: write}
    steps:
      - uses: docker/login-action@v3
        with: {registry: ghcr.io, username: "${{ github.actor }}", password: "${{ github.token }}"}
      - run: |
          image=ghcr.io/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}
          docker buildx imagetools create --tag "$image" "$image"-worker-{amd64,arm64}
          docker buildx imagetools create --tag "$image-server" "$image"-server-{amd64,arm64}
      - uses: actions/download-artifact@v4
        with: {path: dist, merge-multiple: true}
      - run: gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --draft --verify-tag --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
