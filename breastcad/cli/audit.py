"""`breastcad audit`."""

from argparse import Namespace

from breastcad import disk
from breastcad.cli.common import check_output, settings_for, show
from breastcad.evaluation.audit import run_audit
from breastcad.evaluation.audit_report import audit_html
from breastcad.export.table import frame_csv


def run(args: Namespace) -> None:
    settings = settings_for(args)
    figures = args.out.with_name(f"{args.out.stem}.figures.csv")
    for out in (args.out, figures):
        check_output(out, [args.manifest])
    found = run_audit(args.manifest, args.model, args.encoding, args.out.parent, settings)
    written = (
        (args.out, audit_html(found), "utf-8"),
        (figures, frame_csv(found.figures), "utf-8-sig"),
    )
    for out, text, encoding in written:
        with disk.writing(out), disk.replacing(out) as path:
            path.write_text(text, encoding, errors="replace")
    show(f"Wrote {args.out} and {figures}")
