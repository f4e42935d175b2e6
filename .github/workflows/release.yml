name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        # Linux is built in Debian 12, so that the binaries ask for no glibc as new as the runners'.
        include:
          - {runner: ubuntu-24.04, platform: linux-amd64, container: "rust:1.95-bookworm"}
          - {runner: ubuntu-24.04-arm, platform: linux-arm64, container: "rust:1.95-bookworm"}
          - {runner: macos-26, platform: darwin-arm64, container: ""}
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    env:
      PLATFORM: ${{ matrix.platform }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - name: Build, with the name that the agent's image is about to get
        shell: bash
        run: |
          repository=$(tr '[:upper:]' '[:lower:]' <<<"$GITHUB_REPOSITORY")
          DRAINGAUGE_PUBLISHED_IMAGE=ghcr.io/$repository:${GITHUB_REF_NAME#v} scripts/package "$PLATFORM" dist
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: dist

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - name: Publish the agent's image for both architectures
        env:
          TOKEN: ${{ github.token }}
        run: |
          image=ghcr.io/${GITHUB_REPOSITORY,,}:${GITHUB_REF_NAME#v}
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          for architecture in amd64 arm64; do
            loaded=$(docker load --quiet --input draingauge-*-linux-"$architecture"-image.tar)
            docker tag "${loaded##* }" "$image-$architecture"
            docker push "$image-$architecture"
          done
          docker buildx imagetools create --tag "$image" "$image-amd64" "$image-arm64"
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          sha256sum draingauge-* > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --generate-notes draingauge-* SHA256SUMS
