# Hakone Instruments is made up, as are its staff, its clients and all that they say.
# {item} is one of the correspondent's items, {n} a number and {day} a date.
name: {ja: 箱根計測株式会社, en: Hakone Instruments}

staff:
  sato: {ja: 佐藤 花子, en: Hanako Sato, charset: iso-2022-jp}
  suzuki: {ja: 鈴木 一郎, en: Ichiro Suzuki, charset: utf-8}
  tanaka: {ja: 田中 美咲, en: Misaki Tanaka, charset: iso-2022-jp}
  ito: {ja: 伊藤 健太, en: Kenta Ito, charset: utf-8}
  emma: {ja: ウィルソン エマ, en: Emma Wilson, charset: utf-8}
  raj: {ja: パテル ラジ, en: Raj Patel, charset: utf-8}

clients:
  - domain: aoba-foods.example
    name: 青葉食品株式会社
    language: ja
    share: 16
    staff: [sato, suzuki]
    people: {kato: 加藤 誠, mori: 森 由美, ogawa: 小川 大輔}
    items: [冷凍倉庫の温度センサー, 殺菌ラインの記録計, 仙台工場の湿度ロガー, 配送トラックの保冷監視]
    topics: [お見積り, 納期のご連絡, 衛生監査の資料, 設置工事の日程]
    sentences:
      - "{item}のお見積りをお送りします。単価は{n}円、保守費用は別途となります。"
      - 冷凍倉庫の庫内温度は、マイナス二十五度で安定しております。
      - 衛生監査に向けて、殺菌工程の温度記録を{day}までにまとめます。
      - "{item}は、食品工場の洗浄に耐える防水仕様です。"
      - 仙台工場の生産ラインが止まる{day}に、設置工事を行います。
      - 賞味期限の管理システムへ、保冷データを自動で連携できます。
      - 惣菜ラインの結露対策として、{item}にカバーを追加しました。
      - 霜取り運転の間は、温度警報を出さない設定にいたします。
  - domain: kitano-kensetsu.example
    name: 北野建設株式会社
    language: ja
    share: 13
    staff: [sato, ito]
    people: {kato: 加藤 真理, hayashi: 林 修, ueda: 上田 亮}
    items: [橋梁のひずみゲージ, トンネルの変位計, 基礎杭の傾斜計, 足場の風速計]
    topics: [計測結果のご報告, 現場立会いのお願い, 施工計画書, 入札仕様の確認]
    sentences:
      - "{item}の計測結果は、管理基準値の範囲内でした。"
      - コンクリート打設の翌日、{day}に現場で立ち会います。
      - 第{n}工区の地盤沈下は、掘削の開始から二ミリにとどまっています。
      - 施工計画書に、{item}の配置図を追記しました。
      - 橋脚の耐震補強工事では、夜間に交通規制が必要です。
      - 現場監督の方へ、安全書類と作業員名簿を提出いたします。
      - 降雨の後は、法面の{item}を毎時確認してください。
      - 鉄筋の組立てが終わり次第、埋設ケーブルを配線します。
  - domain: minato-hospital.example
    name: みなと総合病院
    language: ja
    share: 10
    staff: [tanaka, suzuki]
    people: {yamada: 山田 恵, nakajima: 中島 聡}
    items: [手術室の差圧計, 薬剤保管庫の監視装置, 病棟の酸素濃度計, 検査室の遠心機モニター]
    topics: [定期点検のご案内, 校正証明書, 保守契約の更新, 代替機の貸出し]
    sentences:
      - "{item}の定期点検を、外来が休診の{day}に予定しております。"
      - 患者様の診療に支障がないよう、病棟ごとに作業いたします。
      - ワクチン保管庫の警報は、ナースステーションにも通知されます。
      - 臨床工学技士の皆様に、{item}の操作説明を行います。
      - 医療機器の校正証明書、第{n}号を発行しました。
      - 手術室の陽圧は、感染対策の基準を満たしています。
      - 点検の間は、薬剤部に代替機をお貸しします。
  - domain: fuji-tax.example
    name: 富士税理士法人
    language: ja
    share: 6
    staff: [tanaka]
    people: {saito: 斎藤 隆, kondo: 近藤 彩}
    items: [月次試算表, 固定資産台帳, 消費税の申告書, 源泉徴収簿]
    topics: [ご確認のお願い, 決算の準備, 仕訳のご相談]
    sentences:
      - "{item}をお送りしますので、勘定科目をご確認ください。"
      - 売掛金の残高に{n}円の差異があり、仕訳を見直しました。
      - 減価償却の計算方法について、{day}にご相談させてください。
      - 棚卸資産の評価は、前期と同じ総平均法です。
      - 法人税の中間納付は、経理部で手続きを済ませました。
      - 領収書と請求書の控えは、{item}と一緒に保存しています。
  - domain: northwind-marine.example
    name: Northwind Marine
    language: en
    share: 13
    staff: [emma, raj]
    people: {john.miller: John Miller, astrid.berg: Astrid Berg, tom.hale: Tom Hale}
    items: [ballast tank gauges, hull stress monitors, engine room probes, fuel flow meters]
    topics: [Quotation, Dry dock schedule, Sea trial results, Class approval]
    sentences:
      - The {item} can be fitted while the vessel is in dry dock on {day}.
      - Our quotation for the tanker fleet comes to {n} dollars a ship, freight included.
      - The sea trial showed no salt water corrosion on the {item}.
      - The class surveyor wants the drawings before the ship leaves Bergen.
      - Your chief engineer can read the bunker figures from the bridge.
      - Spare {item} will be waiting with the port agent.
      - Vibration near the propeller shaft stayed low for the whole voyage.
  - domain: bluepeak-labs.example
    name: Bluepeak Labs
    language: en
    share: 10
    staff: [emma, ito]
    people: {john.mills: John Mills, priya.nair: Priya Nair}
    items: [incubator controllers, spectrometer modules, cleanroom particle counters, pipette testers]
    topics: [Firmware update, Validation protocol, Prototype feedback, Joint paper]
    sentences:
      - Firmware build {n} for the {item} fixes the baseline drift in long assays.
      - The validation protocol now covers cell cultures and reagent blanks.
      - We will bring the prototype {item} to your laboratory on {day}.
      - The absorbance peaks agree with your reference samples.
      - I have revised the methods section and the figures of the manuscript.
      - Sterile batches showed no contamination with the new optical filter.
      - Your microscopy group can export the raw spectra from the {item}.
  - domain: redwood-freight.example
    name: Redwood Freight
    language: en
    share: 6
    staff: [raj, suzuki]
    people: {carlos.diaz: Carlos Diaz, amy.chen: Amy Chen}
    items: [air cargo pallets, export cartons, returned crates, bonded goods]
    topics: [Pickup request, Customs papers, Delivery delay]
    sentences:
      - Please collect the {item} from our warehouse on {day}.
      - The packing list and tariff codes are on waybill {n}.
      - Customs at Narita has cleared the {item}.
      - The forwarder should insure the consignment for its invoice value.
      - Our loading bay closes at five, so the truck must come before then.
      - The gross weight of the {item} is on the shipping label.

internal:
  ja:
    items: [来期の予算, 人事評価, 新製品の原価, 値上げの方針]
    topics: [部内会議, 役員会への報告, 検討メモ]
    sentences:
      - "{item}について、{day}の部内会議で相談させてください。"
      - 粗利率が下がっているため、値引きの上限を見直します。
      - 賞与の査定と昇格の候補者は、部長までに留めてください。
      - 役員会では、{item}の稟議が保留になりました。
      - 競合への対抗策として、仕入原価を{n}円下げる計画です。
      - 勤怠と経費精算の締切りは{day}です。
  en:
    items: [next year's budget, the hiring plan, our margins, the product roadmap]
    topics: [Team meeting, Board report, Notes]
    sentences:
      - Let us go over {item} at the team meeting on {day}.
      - Our lowest acceptable price is {n}, and the sales team should not go below it.
      - Salary reviews and promotions stay among the managers for now.
      - The board has postponed its decision on {item}.
      - Headcount is frozen until the reorganization is announced.
      - Timesheets and expense claims are due on {day}.

# What is said to everybody, and so tells no client from another.
courtesies:
  ja:
    - ご不明な点がございましたら、お知らせください。
    - 先日はお時間をいただき、ありがとうございました。
    - お忙しいところ恐れ入りますが、ご確認をお願いいたします。
    - ご返信が遅くなり、申し訳ございません。
  en:
    - Let me know if you have any questions.
    - Thank you for your time the other day.
    - Could you take a look when you have a moment?
    - Sorry for the slow reply.
