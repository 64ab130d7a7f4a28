Check the recipients: 宛先をご確認ください
Nothing is left to decide: 確認が必要な宛先はありません
Waiting: 保留中
Being sent: 送信中
Sent: 送信済み
Cancelled: 取り消し済み
Expired: 期限切れ
Refused: 配送拒否
(no subject): （件名なし）
(no sender): （送信者なし）
Did you mean {address}?: 正しい宛先は {address} ではありませんか？
Decided by {name} at {time}: "{time} に {name} が処理しました"
Goes out by itself at {time}, unless it is cancelled.: 取り消さなければ、{time} に自動で送信されます。
"Needs the approval of: {names}": 送信には承認が必要です（承認者：{names}）
Needs the approval of an administrator.: 送信には管理者の承認が必要です。
Organization: 組織
Risk: リスク
Rule: ルール
Note for the audit log (optional): 監査ログに残すメモ（任意）
Cancel for ticked recipients: 選んだ宛先への送信を取り消す
Send to ticked recipients: 選んだ宛先へ送信する
Without a decision by {time}, the message goes back to its sender.: "{time} までに処理されない場合、メールは送信者に返送されます。"
To reach someone else, cancel here and send it again.: 別の宛先へ送るには、取り消してから送り直してください。
Already sent to: すでに送信された宛先
History of this hold: この保留の履歴
Attachments: 添付ファイル
Message: メール
Other text in this message: このメールに含まれるその他のテキスト
No text was found in this file.: このファイルにテキストは見つかりませんでした。
Only the first {count} characters are shown.: 先頭の{count}文字のみ表示しています。
The content of this message is no longer kept.: 保存期間を過ぎたため、メールの内容は消去されました。
"{name} could not be inspected: {cause}.": "{name} は検査できませんでした（{cause}）。"
it is encrypted: 暗号化されています
its pages are pictures: ページが画像です
it is damaged: 破損しています
it is too large or too complex: 大きさまたは複雑さが上限を超えています
This hold is not on record.: この保留の記録はありません。
This link has expired. Nothing was changed.: このリンクは有効期限が切れています。何も変更していません。
This link is not valid. Check that all of it was copied.: このリンクは無効です。URL が途中で切れていないかご確認ください。
This link was sent to someone else.: このリンクは別の方に宛てたものです。
Nothing was changed. Tick a recipient first.: 何も変更していません。先に宛先を選んでください。
Nothing was changed. Someone else must decide for a recipient that you ticked.: 何も変更していません。ほかの方の承認が必要な宛先が選ばれています。
Nothing was changed. A recipient that you ticked has already been decided.: 何も変更していません。すでに処理された宛先が選ばれています。
Cancelled. They will not get this message.: 取り消しました。選んだ宛先にメールは届きません。
The mail server refused a recipient; see below.: メールサーバーに拒否された宛先があります。以下をご確認ください。
Approved. It goes out as soon as the mail server takes it.: 承認しました。メールサーバーが受け付け次第、送信されます。
The message has been sent.: メールを送信しました。
