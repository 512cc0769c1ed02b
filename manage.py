#!/usr/bin/env python
from bunkerflow.cli import main

if __name__ == "__main__":
    main()
