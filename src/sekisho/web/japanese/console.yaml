Search: 検索
Address, subject or id: アドレス、件名、ID
Name, address, event code or id: 名前、宛先、コード、ID
State: 状態
All: すべて
Newer: 新しい方へ
Older: 古い方へ
Page {number}: "{number} ページ"
and {count} more: ほか{count}件
Nothing was found.: 該当するものはありません。
"Monitor mode is on: all mail is delivered, and nothing new is held.": モニターモードで動作中です。メールはすべて配送され、新たな保留は行いません。

"{count} waiting": "{count}件 保留中"
No mail is waiting.: 保留中のメールはありません。
Held recipients and reasons: 保留した宛先と理由
Time: 日時
Needs approval: 要承認
Tick all on this page: このページをすべて選択
Untick all: 選択を解除
Cancel ticked: まとめて取り消す
Send ticked: まとめて送信する
Nothing was changed. Tick a message first.: 何も変更していません。先にメールを選んでください。
"Messages approved: {count}.": "{count}件を承認しました。"
"Messages cancelled: {count}.": "{count}件を取り消しました。"
"Left as they were: {count} (already decided, or your own mail).": "{count}件は変更していません（処理済み、またはご自身のメール）。"

Export as CSV: CSV で出力
Only hold {id}: 保留 {id} のみ
Event: イベント
By: 実行者
Details: 詳細
Hold: 保留 ID
Held: 保留
Viewed: 閲覧
Approved: 承認
Postponed: 再送待ち
Withdrawn: 保留の撤回
Signed in: ログイン
Failed to sign in: ログイン失敗
Exported the log: ログの出力
Alert: 警告
Added a user: ユーザーの追加
Removed a user: ユーザーの削除
Changed a password: パスワードの変更

These messages were delivered. They were flagged, or only monitor mode let them pass.: 配送済みのメールのうち、要注意と記録されたものと、モニターモードでなければ止めていたものです。
Recipients and reasons: 宛先と理由
Flagged: 要注意
Would have been stopped: 本来は停止の対象
Would have been held: 本来は保留
Would have been rejected: 本来は拒否

Messages: メール件数
Cancelled (mistakes stopped): 取り消し（防いだ誤送信）
Time to decision: 判断までの時間
"{count} days": "{count}日"
"{count} h": "{count}時間"
"{count} min": "{count}分"
"{count} s": "{count}秒"
≤{time}: "{time} 以内"
">{time}": "{time} 超"
Mistakes stopped: 防いだ誤送信
Waiting now: 現在の保留
Mean time to decision: 判断までの平均
"Mail passes unchecked until {time}. {name} switched on the bypass: {reason}": "{time} まで、メールは検査されずに通過します。{name} がバイパスを有効にしました：{reason}"
Model: モデル
No model has been trained yet, so only keywords and rules hold mail.: モデルはまだ学習されていません。キーワードとルールだけで判定しています。
Trained: 最終学習
"{age} ago, at {time}": "{age}前（{time}）"
Learned from: 学習量
"{count} messages": "{count}通"
Hold budget: 保留の許容率
"{share} of rightly addressed outside mail": 宛先が正しい社外メールの {share}
Actually held: 実際の保留率
"{share} of all mail in this period, by model and rules together, without delays": 期間中の全メールの {share}（モデルとルールの合計。送信の遅延を除く）
The model is young and holds only the clearest cases. It has studied {count} of the {needed} outside messages that it needs.: モデルは学習の途中のため、明らかな場合だけ保留します。必要な社外メール{needed}通のうち、{count}通を学習しました。
"{date:%b} {date.day}": "{date.month}月{date.day}日"
