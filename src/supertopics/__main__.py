"""`python -m supertopics` is the same as the `supertopics` command."""

from supertopics.cli import main

if __name__ == "__main__":
    main()
