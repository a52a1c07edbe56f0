name: Buffer layouts
on: [push, pull_request]
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      # Name gpulayout in requirements.txt, by version or by its git address.
      - run: pip install -r requirements.txt
      - run: gpulayout check --format github
