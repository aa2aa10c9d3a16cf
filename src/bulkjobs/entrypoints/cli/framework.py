"""Click's commands from annotated functions, with examples in the help and shared options.

A parameter annotated with `From(provider)` is replaced on the command line by the provider's own
parameters, and receives what the provider makes of them. Providers may depend on providers.
"""

import inspect
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Annotated, Any, NamedTuple, TypeVar

import click

from bulkjobs.domain.refusals import Refusal
from bulkjobs.entrypoints.cli.exits import ExitStatus, Interrupted, Refused

Function = TypeVar("Function", bound=Callable[..., None])


class From(NamedTuple):
    provider: Callable[..., Any]


Context = Annotated[click.Context, From(lambda: click.get_current_context())]


class _WithExamples:
    """The lines of a docstring that begin with `$ ` end the help, and are never wrapped."""

    help: str | None

    def format_help_text(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        formatter.write_paragraph()
        with formatter.indentation():
            formatter.write_text((self.help or "").partition("\n$ ")[0].strip())

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        if examples := (self.help or "").split("\n$ ")[1:]:
            with formatter.section("Examples"):
                formatter.write("".join(f"  {example}\n" for example in examples))


class Command(_WithExamples, click.Command):
    def __init__(self, name: str, function: Callable[..., None]) -> None:
        leaves = {leaf.name: leaf for leaf in _leaves(function)}.values()
        params = [_mark_of(leaf).parameter(leaf) for leaf in leaves]
        super().__init__(name, params=params, callback=self._run, help=inspect.getdoc(function))
        self._function = function

    def _run(self, **given: Any) -> None:
        try:
            _call(self._function, given, {})
        except Refusal as refusal:
            raise Refused(refusal, click.get_current_context()) from refusal
        except KeyboardInterrupt:
            raise Interrupted from None  # Click would take it for the answer to a prompt


class Group(_WithExamples, click.Group):
    """Lists its commands in the order in which they were added."""

    def add(self, name: str) -> Callable[[Function], Function]:
        def register(function: Function) -> Function:
            self.add_command(Command(name, function))
            return function

        return register

    def add_group(self, name: str) -> "Group":
        self.add_command(group := Group(name))
        return group

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not args:
            click.echo(ctx.get_help(), err=True)
            ctx.exit(ExitStatus.MISUSED)
        return super().parse_args(ctx, args)


def _leaves(function: Callable[..., Any]) -> Iterator[inspect.Parameter]:
    """Its own parameters first, which is the order of the help."""
    needs = _needs(function)
    yield from (parameter for parameter, provider in needs if not provider)
    for _, provider in needs:
        if provider:
            yield from _leaves(provider)


def _call(function: Callable[..., Any], given: Mapping[str, Any], made: dict[object, Any]) -> Any:
    if function not in made:
        arguments = {
            parameter.name: _call(provider, given, made) if provider else given[parameter.name]
            for parameter, provider in _needs(function)
        }
        made[function] = function(**arguments)
    return made[function]


@cache
def _needs(
    function: Callable[..., Any],
) -> list[tuple[inspect.Parameter, Callable[..., Any] | None]]:
    marks = ((each, _mark_of(each)) for each in inspect.signature(function).parameters.values())
    return [(each, mark.provider if isinstance(mark, From) else None) for each, mark in marks]


def _mark_of(parameter: inspect.Parameter) -> Any:
    """A `From`, an `Option` or an `Argument`."""
    return parameter.annotation.__metadata__[0]
