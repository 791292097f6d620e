from typer import echo


def list_builtin() -> None:
    """Show the built-in suites, scenarios, networks and conditions."""
    from harness.conditions.catalog import CONDITIONS, MILDEST, WORST
    from harness.core.yaml_file import YamlFile
    from harness.inference.card import CARD_FILE
    from harness.networks.catalog import builtin_networks, read_card
    from harness.sources.names import builtin_scenarios, builtin_suites

    cards = [read_card(folder / CARD_FILE) for folder in builtin_networks().values()]
    sections = {
        "Suites": {
            name: YamlFile(path).content["description"] for name, path in builtin_suites().items()
        },
        "Scenarios": {
            name: YamlFile(path).content["description"]
            for name, path in builtin_scenarios().items()
        },
        "Networks": {
            card.name: f"{card.parameters:>9,} parameters: {', '.join(filter(None, card.classes))}"
            for card in cards
        },
        "Conditions, from severity 1 to 5": {
            name: f"{one.group:<10}{one.describe(MILDEST, True)} to {one.describe(WORST, True)}"
            for name, one in CONDITIONS.items()
        },
    }
    echo(
        "\n\n".join(
            "\n".join([title, *(f"  {name:<17}{text}" for name, text in lines.items())])
            for title, lines in sections.items()
        )
    )
