"""The wording of the evaluation report, in English and Japanese."""

from dataclasses import dataclass

_WORDS = {
    "title": ("Evaluation on past mail", "過去のメールによる評価"),
    "scope": (
        "{messages:,} messages with outside recipients were judged, in {cycles} cycles of {days:.3g} days "
        "from {start} UTC. Each cycle was judged before it was learned.",
        "{start} (UTC) から {days:.3g} 日ごとの {cycles} 周期で、"
        "社外宛のメール {messages:,} 通を判定しました。"
        "どの周期も、学習する前に判定しています。",
    ),
    # Detectors and rules
    "combined": ("Default detector", "標準の検出器"),
    "cascade": ("Cascade", "カスケード"),
    "osb": ("OSB alone", "OSB のみ"),
    "entropy": ("Bit entropy alone", "ビットエントロピーのみ"),
    "paper": ("Paper's rule", "論文の規則"),
    "best": ("Best content rule", "本文による最良の規則"),
    # Simulated mistakes
    "caught": ("Simulated mistakes caught", "模擬した誤送信の検出率"),
    "caught note": (
        "“As set” is what your settings would have held. “At 1%” moves the threshold until 1% of real "
        "messages are held. Cascade is the paper's rule, from content alone. The default detector learns "
        "from the same kinds of simulated mistake, so expect less on real ones. "
        "Kinds with fewer than 20 cases stay out of the mean.",
        "「現在の設定」は今の設定で保留される割合、"
        "「1% 時」は実際のメールの 1% が保留されるしきい値での割合です。"
        "カスケードは本文だけを見る論文の規則です。標準の検出器は同じ種類の模擬誤送信から学習しているため、"
        "実際の誤送信での検出率はこれより低いと考えてください。20 件未満の種類は平均に含めません。",
    ),
    "kind": ("Kind", "種類"),
    "cases": ("Cases", "件数"),
    "as set": ("As set", "現在の設定"),
    "at": ("At {:.0%}", "{:.0%} 時"),
    "real": ("Real mail (false holds)", "実際のメール (誤保留)"),
    "mean": ("Mean of the mistakes", "誤送信の平均"),
    "curve": (
        "Mistakes caught against false holds. Dots mark your settings.",
        "誤保留率と検出率。点は現在の設定です。",
    ),
    "false holds": ("Real messages held", "誤保留率"),
    "share caught": ("Mistakes caught, mean", "検出率 (平均)"),
    "added_contact": ("An unrelated contact added", "無関係な宛先の追加"),
    "autocomplete": ("Autocomplete", "入力補完の誤り"),
    "colleagues_contact": ("A colleague's contact", "共有アドレス帳の選択誤り"),
    "leak": ("Internal mail sent outside", "社内メールの社外送信"),
    "mistyped_domain": ("Mistyped domain", "ドメインの入力誤り"),
    "mistyped_person": ("Mistyped personal address", "個人アドレスの入力誤り"),
    "previous_recipients": ("Earlier recipients left in", "前の宛先の消し忘れ"),
    "reply_all": ("Reply to all", "全員に返信"),
    "stranger": ("A stranger", "未知の宛先"),
    "wrong_attachment": ("Wrong attachment", "添付ファイルの誤り"),
    "wrong_contact": ("Another outside contact", "取引先の取り違え"),
    # Suspects
    "suspects": ("Past messages that look most like mistakes", "誤送信の疑いが強い過去のメール"),
    "suspects note": (
        "These were really sent. Most will be correct. If one was a mistake, sekisho forget removes it "
        "from what was learned; --json lists the Message-IDs.",
        "実際に送信されたメールで、多くは正しい送信です。"
        "誤送信だった場合は sekisho forget で学習内容から除けます (Message-ID は --json で表示)。",
    ),
    "date": ("Date", "日付"),
    "risk": ("Risk", "リスク"),
    "sender": ("Sender", "送信者"),
    "recipient": ("Recipient", "宛先"),
    "subject": ("Subject", "件名"),
    "reasons": ("Reasons", "理由"),
    # The paper's evaluation
    "overall": ("Content alone, as the paper measures it", "本文のみによる精度 (論文の評価方法)"),
    "overall note": (
        "Each message is tried on every class below. Recall R is the share of the pairs not sent that would "
        "be stopped; fallout F is the share of the pairs really sent that would be stopped. The paper's rule "
        "stops a pair if either classifier is against it. The best rule adds a linear classifier, and aims "
        "at a fallout of 10% from earlier cycles.",
        "各メールを下のすべてのクラスに対して判定します。再現率 R は送信していない組のうち止められる割合、"
        "過剰検出率 F は実際に送信した組のうち止められる割合です。"
        "論文の規則は、どちらかの分類器が不可とすれば止めます。"
        "最良の規則は線形分類器を加え、過去の周期から過剰検出率 10% を目標にしきい値を決めます。",
    ),
    "rule": ("Rule", "規則"),
    "all classes": ("All classes", "全クラス"),
    "without omega": ("Without ω", "ω を除く"),
    "over time": ("Accuracy over time, for all classes.", "分類精度の時間変化 (全クラス)。"),
    "each cycle": ("Each cycle", "各周期"),
    "cumulative": ("Cumulative", "累積"),
    "recall": ("Recall R", "再現率 R"),
    "fallout": ("Fallout F", "過剰検出率 F"),
    "organizations": ("Each organization", "組織別の精度"),
    "organizations note": (
        "The busiest organizations of the archive; ω is all the others. Size counts a class's messages up to "
        "the last cycle, and Judged those within the cycles. "
        "A class that has had no mail yet stops everything.",
        "アーカイブで件数の多い組織です。ω はその他すべてです。"
        "「総数」は最終周期までの件数、「判定数」は評価期間内の件数です。"
        "まだメールのないクラスはすべてを止めます。",
    ),
    "organization": ("Organization", "組織"),
    "size": ("Size", "総数"),
    "judged": ("Judged", "判定数"),
    "by size": (
        "Fallout against class size. Labels are the table's row numbers.",
        "クラスの件数と過剰検出率。数字は表の行番号です。",
    ),
    "class size": ("Messages in the class", "クラスのメール件数"),
}


@dataclass(frozen=True, slots=True)
class Words:
    language: str

    def __getitem__(self, key: str) -> str:
        return _WORDS[key][self.language == "ja"]
