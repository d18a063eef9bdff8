name: check
on: [push, pull_request]

jobs:
  check:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - name: Install nvcc and cudacheck
        run: |
          sudo apt-get update
          sudo apt-get install -y --no-install-recommends nvidia-cuda-toolkit
          mkdir "$HOME/cudacheck"
          tar -xzf cudacheck-*.tar.gz -C "$HOME/cudacheck" --strip-components=1
          echo "$HOME/cudacheck/bin" >> "$GITHUB_PATH"
      - name: Build
        run: cmake -S . -B build && cmake --build build
      - name: Test
        run: ctest --test-dir build -j 4 --output-on-failure
      - name: Write the report
        if: failure()
        run: cudacheck report --html report.html build/cudacheck
      - uses: actions/upload-artifact@v4
        if: failure()
        with:
          name: report
          path: report.html
