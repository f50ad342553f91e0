"""The `maple-gym` command prints results to standard output, and all else to standard error."""

import io
import json
import sys
import warnings
from functools import cache, partial
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

import maple_gym
from maple_gym.app.arguments import parse_options, parse_shard, parse_weights
from maple_gym.core.errors import InputError, MapleError, check_choice, printable
from maple_gym.core.tables import aligned
from maple_gym.language import DEFAULT_MODEL, LanguageModel, model_named

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _extend_sys_path(env_id: str) -> str:
    """Let `module:Id` find a file in this folder, searched last so that it shadows no library."""
    if ":" in env_id:
        sys.path.append("")
    return env_id


Env = Annotated[
    str, Argument(metavar="ENV", callback=_extend_sys_path, help="An id; for your own, module:Id.")
]
Options = Annotated[
    list[str] | None, Option(metavar="NAME=VALUE", help="An option of the environment.")
]
Preference = Annotated[Path | None, Option(metavar="FILE", help="A saved preference to use.")]
Model = Annotated[
    str, Option(help="An entailment model, openai:NAME, ollama:NAME, NAME@URL or chat:NAME.")
]
MaxTokens = Annotated[
    int | None, Option(help="A chat model's longest reply, with its thoughts.", show_default="1024")
]
Timeout = Annotated[
    float | None, Option(help="Seconds for which a chat server may be silent.", show_default="60")
]
Instruction = Annotated[str, Option(help="What you want, in plain English.")]
Port = Annotated[int, Option(min=0, max=65535, help="The page's port.", show_default="a free one")]
Open = Annotated[bool, Option(help="Whether to open the page in the browser.")]
WEIGHTS = "NAME=WEIGHT,..."


@app.callback(invoke_without_command=True)
def commands(
    version: Annotated[bool, Option("--version", help="Print the version.")] = False,
) -> None:
    """Reinforcement learning from a person's preferences."""
    if version:
        print(maple_gym.__version__)
        raise typer.Exit


@app.command()
def train(
    env: Env,
    out: Annotated[Path, Option(metavar="DIR", help="A new folder, or an unfinished run's.")],
    instruction: Instruction = "",
    teacher: Annotated[
        str | None, Option(help="terminal or browser.", show_default="terminal")
    ] = None,
    simulate: Annotated[
        str | None, Option(metavar=WEIGHTS, help="Let a simulated person with these answer.")
    ] = None,
    preference: Preference = None,
    questions: Annotated[int, Option(help="How many comparisons to ask for.")] = 10,
    regret: Annotated[
        float | None, Option(help="Stop sooner, once the expected regret is this small, as 0.02.")
    ] = None,
    method: Annotated[str, Option(help="default, published, b-rex or another.")] = "default",
    model: Model = DEFAULT_MODEL,
    max_tokens: MaxTokens = None,
    timeout: Timeout = None,
    agent: Annotated[str, Option(help="ppo, maskable-ppo, sac or dpo.")] = "ppo",
    steps: Annotated[
        int | None, Option(help="Training steps.", show_default="the shipped number")
    ] = None,
    device: Annotated[
        str, Option(help="auto, cpu or cuda, for the agent and the language model.")
    ] = "auto",
    rules: Annotated[
        bool, Option("--rules", help="Also put the agent into rules that a person can follow.")
    ] = False,
    seed: Annotated[int, Option(help="For the questions, the training and the evaluation.")] = 0,
    option: Options = None,
    port: Port = 0,
    open: Open = True,
) -> None:
    """Learn a preference, train an agent on it, and write a report."""
    if teacher is not None:
        check_choice("teacher", teacher, ["terminal", "browser"])
        if simulate is not None or preference is not None:
            raise InputError("With --simulate or --preference nobody is asked. Drop --teacher.")
    options, weights = parse_options(option or []), parse_weights(simulate)
    from maple_gym.workflows.train import train

    try:
        results = train(
            env,
            out,
            options=options,
            instruction=instruction,
            simulate=weights,
            page=_page(port, open, env_id=env) if teacher == "browser" else None,
            preference=preference,
            questions=questions,
            regret=regret,
            method=method,
            model=_model(model, max_tokens, timeout),
            agent=agent,
            steps=steps,
            device=device,
            rules=rules,
            seed=seed,
        )
    except (KeyboardInterrupt, SystemExit):  # training makes an exit of SIGTERM
        _say("\nStopped. Answers and training are saved; run the same command to carry on.")
        raise
    rows = results["evaluation"]
    columns = list(rows["agent"])
    figures = ([name, *(f"{row[key]:.3f}" for key in columns)] for name, row in rows.items())
    print(aligned([["", *columns], *figures]))
    print(results["verdict"]["text"])
    if "advice" in results:
        print(f"Advice: {out / 'advice.csv'}")
    if rules:
        print(f"Rules: {out / 'rules.txt'}")
    print(f"Report: {out / 'report.html'}")


@app.command()
def teach(
    env: Env,
    out: Annotated[Path, Option(metavar="FILE", help="A new preference, or one to carry on.")],
    instruction: Instruction = "",
    model: Model = DEFAULT_MODEL,
    max_tokens: MaxTokens = None,
    timeout: Timeout = None,
    seed: Annotated[int, Option(help="The seed for the questions.")] = 0,
    option: Options = None,
    port: Port = 0,
    open: Open = True,
) -> None:
    """Teach a preference in the browser. The page's address is printed."""
    options, page = parse_options(option or []), _page(port, open, env_id=env)
    from maple_gym.workflows.teach import teach

    reader = _model(model, max_tokens, timeout)
    try:
        teach(env, out, page, options=options, instruction=instruction, model=reader, seed=seed)
    except KeyboardInterrupt:
        _say("\nStopped. Every answer is saved; run the same command to carry on.")
        raise
    _say(f"Saved: {out}")


@app.command()
def bench(
    study: Annotated[Path, Argument(metavar="STUDY.toml", help="What to compare.")],
    out: Annotated[Path, Option(metavar="DIR", help="A new folder, or this study's own.")],
    jobs: Annotated[int | None, Option(help="Processes.", show_default="one a core")] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster's workers.")
    ] = None,
    shard: Annotated[str, Option(metavar="I/N", help="Do one of N equal shares.")] = "1/1",
    minari: Annotated[
        bool, Option("--minari", help="Also export the trajectories and answers.")
    ] = False,
) -> None:
    """Compare methods in a study, and write tables and figures."""
    share = parse_shard(shard)
    from maple_gym.workflows.bench import bench
    from maple_gym.workflows.study.output.report import table_of

    try:
        results = bench(study, out, jobs=jobs, scheduler=scheduler, shard=share, minari=minari)
    except KeyboardInterrupt:
        _say("\nStopped. Finished runs are stored; run the same command to carry on.")
        raise
    for section in results.sections:
        table = table_of(section, section.at(results.study.tables_at), intervals=False)
        print(f"{section.title}\n{aligned(table)}\n")
    for dataset in results.datasets:
        print(f"Minari: {out / 'minari' / dataset}")
    if results.left:
        print(
            f"{results.left} runs are left to other shards. The last to finish writes the report."
        )
    else:
        print(f"Report: {out / 'report.html'}")
    if results.failed:
        raise MapleError(
            f"{results.failed} of the runs failed, and their files in {out / 'runs'} have the "
            "tracebacks. The same command tries them again."
        )


@app.command()
def hint(
    histories: Annotated[Path, Argument(metavar="HISTORY.csv", help="Other machines' records.")],
    current: Annotated[Path | None, Option(metavar="NOW.csv", help="This machine's.")] = None,
    hint: Annotated[str, Option(help="What you have noticed about it, in plain English.")] = "",
    problem: Annotated[
        Path | None, Option(metavar="FILE", help="Another MDP, in TOML.", show_default="a machine")
    ] = None,
    plot: Annotated[Path | None, Option(metavar="FILE", help="Draw it in a new .png file.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON in place of words.")] = False,
    noise: Annotated[
        Literal["learned", "uniform"], Option(help="What other kinds are taken to be.")
    ] = "learned",
    kappa: Annotated[
        float | None, Option(help="The score of even odds.", show_default="the mean")
    ] = None,
    model: Model = DEFAULT_MODEL,
    max_tokens: MaxTokens = None,
    timeout: Timeout = None,
    seed: Annotated[int, Option(min=0, help="For the pairs that are judged, and the EM.")] = 0,
) -> None:
    """Estimate dynamics from records and a hint, and give the policy.

    Each file has the columns trajectory,state,action.
    """
    from maple_gym.workflows.hint import hint as estimate

    judge = _model(model, max_tokens, timeout)
    settings: dict[str, Any] = {"model": judge, "noise": noise, "kappa": kappa, "seed": seed}
    found = estimate(histories, current, hint, problem=problem, plot=plot, **settings)
    print(json.dumps(found.as_json()) if as_json else found)


@app.command()
def download(
    study: Annotated[
        Path | None, Argument(metavar="[STUDY.toml]", help="Fetch all that this study needs.")
    ] = None,
    map: Annotated[list[str] | None, Option(help="A named map or a place name.")] = None,
    model: Annotated[list[str] | None, Option(help="A language model.")] = None,
) -> None:
    """Fetch maps and models for a machine with no network. By default, all that are named here."""
    from maple_gym.workflows.download import download

    for fetched in download(study, maps=map or [], models=model or []):
        print(f"Ready: {fetched}")


@app.command()
def check(env: Env, option: Options = None) -> None:
    """Run the conformance suite on an environment."""
    for name, result in maple_gym.check_env(env, **parse_options(option or [])).items():
        print(f"{name:24}{result}")


@app.command()
def route(
    origin: Annotated[str, Option("--from", metavar="LAT,LON", help="Where to start.")],
    destination: Annotated[str, Option("--to", metavar="LAT,LON", help="Where to go.")],
    map: Annotated[
        str | None,
        Option(
            help="A named map, a file or a place.", show_default="the preference's, or helsinki"
        ),
    ] = None,
    weights: Annotated[
        str | None, Option(metavar=WEIGHTS, help="What matters.", show_default="time=1")
    ] = None,
    preference: Preference = None,
    avoid: Annotated[
        list[str] | None, Option(metavar="KIND,...", help="tolls, motorways or unpaved.")
    ] = None,
    bbox: Annotated[
        str | None, Option(metavar="W,S,E,N", help="Keep only the roads in this box.")
    ] = None,
    elevation: Annotated[
        Path | None, Option(metavar="FILE", help="A GeoTIFF or SRTM raster.")
    ] = None,
    out: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Also write a .gpx, .png or .geojson file.")
    ] = None,
) -> None:
    """Print the best route between two points, as a GeoJSON Feature."""
    from maple_gym.workflows.route import route

    options: dict[str, Any] = {"map": map, "bbox": bbox, "elevation": elevation}
    options["avoid"] = avoid and ",".join(avoid)
    stated, files = parse_weights(weights), out or ()
    best = route(origin, destination, weights=stated, preference=preference, out=files, **options)
    print(json.dumps(best))


@app.command()
def advise(
    experiment: Annotated[
        Path | None, Argument(metavar="[FILEX]", help="Your field.", show_default="Gainesville")
    ] = None,
    treatment: Annotated[str | None, Option(help="Its number or name in that file.")] = None,
    weights: Annotated[str | None, Option(metavar=WEIGHTS, help="What matters.")] = None,
    preference: Preference = None,
    option: Options = None,
    seed: Annotated[int, Option(help="For the seasons that it is fitted to and tried on.")] = 0,
    out: Annotated[Path | None, Option(metavar="FILE", help="Also write a .csv file.")] = None,
) -> None:
    """Print a dated schedule of fertilizer or water for a maize field."""
    field = {"experiment": experiment, "treatment": treatment}
    options = parse_options(option or []) | {name: one for name, one in field.items() if one}
    from maple_gym.workflows.advise import advise

    stated = parse_weights(weights)
    print(advise(stated, preference=preference, out=out, seed=seed, options=options))


def main() -> None:
    """Run the command. A user's mistake gets one line, and a bug keeps its traceback."""
    say_once = cache(_say)
    warnings.showwarning = lambda message, *_, **__: say_once(f"Note: {message}")
    if isinstance(sys.stdout, io.TextIOWrapper):  # Windows writes to a file in a legacy code page
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    try:
        sys.exit(app(prog_name="maple-gym", standalone_mode=False))
    except (MapleError, OSError, MemoryError) as error:
        _say(f"Error: {str(error) or 'There is not enough memory.'}")
        sys.exit(1)
    except typer.TyperException as error:
        _say(error.format_message() if len(sys.argv) == 1 else f"Error: {error.format_message()}")
        sys.exit(2)


def _model(name: str, max_tokens: int | None, timeout: float | None) -> str | LanguageModel:
    settings = {"max_tokens": max_tokens, "timeout": timeout}
    given = {setting: value for setting, value in settings.items() if value is not None}
    return model_named(name, **given) if given else name


def _page(port: int, open: bool, env_id: str) -> Any:
    return partial(maple_gym.BrowserTeacher, port=port, open_browser=open, env_id=env_id)


def _say(message: str) -> None:
    print(printable(message), file=sys.stderr)
