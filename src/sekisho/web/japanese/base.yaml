Queue: 保留一覧
Overview: 概況
Monitor: モニター
Audit log: 監査ログ
Review: レビュー
Sign in: ログイン
Sign out: ログアウト
User name: ユーザー名
Password: パスワード
"There are no accounts yet. Create the first one on the server:": アカウントがまだありません。サーバーで次のコマンドを実行して作成してください。
Too many attempts. Wait {minutes} minutes.: 試行回数が多すぎます。{minutes}分後にやり直してください。
The name or the password is wrong.: ユーザー名またはパスワードが違います。
You have signed out.: ログアウトしました。
This page cannot be shown: このページは表示できません
There is no such page.: ページが見つかりません。
This form is out of date. Reload the page and try again.: フォームの有効期限が切れています。ページを再読み込みして、やり直してください。
This form was sent from another site.: 別のサイトから送信されたフォームは受け付けられません。
This form is too large.: フォームの内容が大きすぎます。
This request is not valid.: リクエストが正しくありません。
Something went wrong on our side. Try again in a moment.: サーバーで問題が発生しました。しばらくしてからやり直してください。
Open this page through your company's single sign-on.: 社内のシングルサインオンを通して開いてください。
"{name} has no account here.": "{name} のアカウントは登録されていません。"
Your account may not open this page.: このアカウントには、このページを開く権限がありません。
