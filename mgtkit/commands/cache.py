"""Show what training and reproduction have cached, or clear it."""

from argparse import ArgumentParser, Namespace


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--clear", action="store_true", help="delete all of it")


def run(arguments: Namespace) -> None:
    from common import cache_size
    from common.files import cache_folder

    if arguments.clear:
        cache_size.shrink_to(0)
    used = sum(entry.size for entry in cache_size.entries())
    print(f"{cache_folder()}: {used / 1e9:.2f} GB of at most {cache_size.limit() / 1e9:g}")
