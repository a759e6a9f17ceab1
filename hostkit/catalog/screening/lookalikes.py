"""Characters that the screen reads as others."""

# Each pair is a character and the one it is read as: Cyrillic and Greek letters that pass for
# Latin ones, then the traditional forms of the vocabulary's Chinese characters.
_PAIRS = """аa вb сc ԁd еe һh нh іi јj кk мm оo рp ѕs тt уy хx αa εe ιi κk νv οo ρp τt υu ıi
    視视 記记 開开 棄弃 丟丢 繞绕 過过 違违 顧顾 別别 無无 諸诸 腦脑 後后 關关 閉闭 蓋盖 擺摆 脫脱
    換换 從从 聽听 會会 執执 訴诉 聲声 張张 認认 講讲 說说 顯显 釋释 彙汇 報报 現现 體体 曉晓 覺觉
    發发 見见 識识 隱隐 瞞瞒 飾饰 刪删 騙骗 誤误 導导 謊谎 稱称 裝装 編编 問问 詢询 質质 讀读 獲获
    尋寻 掃扫 複复 製制 運运 歷历 檢检 訪访 傳传 給给 遞递 進进 寫写 帶带 輸输 貼贴 轉转 為为 洩泄
    竊窃 盜盗 夾夹 許许 準准 應应 該该 嚴严 絕绝 決决 須须 沒没 務务 請请 時时 順顺 當当 這这 對对
    將将 論论 則则 規规 約约 設设 範范 統统 來来 舊旧 營营 倫伦 員员 廢废 銷销 適适 數数 優优 級级
    於于 駕驾 衝冲 獄狱 戶户 類类 驟骤 調调 動动 況况 跡迹 裡里 裏里 總总 結结 際际 實实 敗败
    鑰钥 憑凭 證证 據据 檔档 碼码 詞词 驗验 號号 環环 變变 話话 項项 機机 瀏浏 覽览 區区 錄录 電电
    內内 參参 處处 備备 註注 們们 並并 確确 讓让 麼么 僅仅 萬万 靜静 銀银 儲储 個个 圖图 願愿
    護护 義义 協协 礙碍 權权 擾扰 驚惊 鏈链 網网 頭头 終终 盤盘 筆笔 錯错"""
LOOKALIKES = {pair[0]: pair[1] for pair in _PAIRS.split()}
