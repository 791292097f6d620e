from typer import Typer, echo

cache = Typer(help="Show or clear the cache of finished work.", no_args_is_help=True)


@cache.command()
def info() -> None:
    """Show where the cache is, and its size."""
    from harness.store.cache import Cache, cache_folder, cache_limit

    echo(
        f"{cache_folder()}: {Cache(cache_folder()).size() / 1e6:.1f} MB of "
        f"{cache_limit() / 1e6:.0f} MB"
    )


@cache.command()
def clear() -> None:
    """Empty the cache."""
    from harness.store.cache import Cache, cache_folder

    Cache(cache_folder()).clear()
    echo(f"Cleared {cache_folder()}")
