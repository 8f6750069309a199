"""The helpers of release 0.1.0. Its copies carry no stamp, so they are known by these digests."""

from codemods.files.stamp import Stamp

FIRST_RELEASE = Stamp(
    "0.1.0",
    {
        "__init__.py": "600685db2028a696",
        "bounded.py": "8dc3ac668ba0cfbc",
        "clearing.py": "e6bae4239936f582",
        "compaction.py": "53920f05408a7aa2",
        "content.py": "a7c28033c76576a4",
        "context.py": "8a2e42c1194c079b",
        "conversation.py": "4ac6b7570204f6cb",
        "download.py": "6d28a17bab87b5af",
        "events.py": "d2a30d28a3eb67e8",
        "files.py": "b0778b2ab43c87b2",
        "history.py": "83a51713dd93a6c3",
        "ledger.py": "be9ef0d05b674950",
        "mismatch.py": "9c55c2a71529e1cb",
        "own_summary.py": "98f1e1dc98c5f013",
        "prefix.py": "e4a75f11387140be",
        "records.py": "c810a374567c5bde",
        "replay.py": "f07ef73b466338cd",
        "replies.py": "d43c9810c228434a",
        "request.py": "b0f6db4c2c8c284f",
        "sending.py": "7df41cf6973e0610",
        "stores.py": "0dcc01479f8afa50",
        "summaries.py": "ee84ead1a6ad2859",
        "support.py": "1170dee56d821014",
        "transcript.py": "68e789cb2ea3864f",
        "turns.py": "27caca74168c9e7f",
        "updates.py": "0b95db9b10365854",
        "uploads.py": "d96823eb4191cf31",
    },
)
