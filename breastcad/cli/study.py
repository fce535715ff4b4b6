"""What `breastcad study` does."""

from argparse import Namespace
from dataclasses import replace

from breastcad import disk
from breastcad.batch.manifest import print_note
from breastcad.cases import study, study_check
from breastcad.cli.common import settings_for, show
from breastcad.errors import BreastCADError
from breastcad.evaluation import reader_study
from breastcad.evaluation.labelled import read_labelled
from breastcad.export.table import frame_csv
from breastcad.settings import Settings
from breastcad.signals import ending_tidily
from breastcad.ui.launch import launch_study


def run(args: Namespace) -> None:
    step = {"create": create, "password": password, "serve": serve, "analyse": analyse}[args.step]
    show(step(args, settings_for(args)))


def create(args: Namespace, settings: Settings) -> str:
    study.check_new(args.out, args.readers)
    disk.check_folder(args.out)
    labelled, left_out = read_labelled(args.manifest, args.encoding, args.out, settings)
    for case, why in left_out:
        print_note(f"{case} is left out. {why}")
    if len({each.label == "malignant" for each in labelled}) < 2:
        raise BreastCADError("A study needs both cancers and other cases.")
    cases = [
        # The manifest's own category would be a hint.
        study.StudyCase(replace(x.reading, first_opinion=None), x.sources, x.patient, x.label)
        for x in labelled
    ]
    with ending_tidily():
        passwords = study.create(args.out, cases, args.readers, settings)
    lines = [f"  {name}: {password}" for name, password in passwords.items()]
    made = f"Made a study of {len(cases)} cases in {args.out}. The passwords are shown only now:"
    return "\n".join([made, *lines])


def password(args: Namespace, settings: Settings) -> str:
    new = study.new_password(study.open_study(args.folder), args.reader)
    return f"{args.reader}: {new}"


def serve(args: Namespace, settings: Settings) -> str:
    store = study.open_study(args.folder)
    study_check.complete_maps(store, settings)
    for fault in study_check.damaged_cases(store).values():
        print_note(f"Readers skip {fault}")
    launch_study(store, settings)
    return ""


def analyse(args: Namespace, settings: Settings) -> str:
    store = study.open_study(args.folder)
    out = args.out or args.folder
    ratings = reader_study.ratings_of(store)
    whole, left_out = reader_study.without_damaged(ratings, study_check.damaged_cases(store))
    for name in left_out:
        print_note(f"{name} is left out of the analysis, as it is damaged in the study's folder.")
    disk.check_folder(out)
    written = {
        "report.html": reader_study.report_html(whole, left_out).encode(),
        "ratings.csv": frame_csv(ratings).encode("utf-8-sig"),
        "ratings.imrmc": reader_study.ratings_imrmc(whole).encode(),
    }
    for name, content in written.items():
        with disk.writing(out / name), disk.replacing(out / name) as path:
            path.write_bytes(content)
    return f"Wrote {', '.join(written)} in {out}"
